import QtQuick
import "../../controls"

Step {
    id: step

    title: qsTr("Join as a second computer")
    text: qsTr("It gets keys of its own, and not your 24 words. It can watch, deny and freeze, but never approve.")
    action: qsTr("Continue")
    onSubmitted: vm.apply(name.text, sealing.passphrase, sealing.repeated, sealing.byKeyring)
    Component.onCompleted: name.take()

    Field {
        id: name
        label: qsTr("Name of this computer")
        text: step.view.name
        onSubmitted: sealing.take()
    }
    Sealing {
        id: sealing
        keyringOffered: step.view.keyring
        keyringText: qsTr("Use the system keyring instead. Whoever is logged in as you can then see, deny and freeze payments.")
        onSubmitted: step.submitted()
    }
}
