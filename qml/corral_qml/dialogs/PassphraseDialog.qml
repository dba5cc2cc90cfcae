import QtQuick
import "../controls"

Sheet {
    id: dialog

    title: qsTr("Change passphrase")
    action: view.result ? "" : qsTr("Change")
    dismissal: view.result ? qsTr("Done") : qsTr("Cancel")
    onOpened: current.visible ? current.take() : sealing.take()
    onSubmitted: vm.submit(current.text, sealing.passphrase, sealing.repeated, sealing.byKeyring)

    Field {
        id: current
        visible: !dialog.view.byKeyring
        label: qsTr("Current passphrase")
        secret: true
        onSubmitted: sealing.take()
    }
    Sealing {
        id: sealing
        keyringOffered: dialog.view.keyring
        onSubmitted: dialog.submit()
    }
}
