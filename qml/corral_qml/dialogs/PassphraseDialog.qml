import QtQuick
import "../controls"

Sheet {
    id: dialog

    title: "Change passphrase"
    action: view.result ? "" : "Change"
    dismissal: view.result ? "Done" : "Cancel"
    onOpened: current.visible ? current.take() : sealing.take()
    onSubmitted: vm.submit(current.text, sealing.passphrase, sealing.repeated, sealing.byKeyring)

    Field {
        id: current
        visible: !dialog.view.byKeyring
        label: "Current passphrase"
        secret: true
        onSubmitted: sealing.take()
    }
    Sealing {
        id: sealing
        keyringOffered: dialog.view.keyring
        onSubmitted: dialog.submit()
    }
}
