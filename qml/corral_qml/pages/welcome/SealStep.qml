import QtQuick
import "../../controls"

Step {
    id: step

    title: qsTr("Protect your keys")
    text: qsTr("The passphrase unlocks Corral on this computer. If you forget it, your 24 words set a new one.")
    action: qsTr("Finish")
    onSubmitted: vm.seal(sealing.passphrase, sealing.repeated, sealing.byKeyring)
    Component.onCompleted: sealing.take()

    Sealing {
        id: sealing
        keyringOffered: step.view.keyring
        onSubmitted: step.submitted()
    }
}
