import QtQuick
import "../../controls"

Step {
    id: step

    title: "Join as a second computer"
    text: "It gets keys of its own, and not your 24 words. It can watch, deny and freeze, but never approve."
    action: "Continue"
    onSubmitted: vm.apply(name.text, sealing.passphrase, sealing.repeated, sealing.byKeyring)
    Component.onCompleted: name.take()

    Field {
        id: name
        label: "Name of this computer"
        text: step.view.name
        onSubmitted: sealing.take()
    }
    Sealing {
        id: sealing
        keyringOffered: step.view.keyring
        keyringRisk: "see, deny and freeze payments"
        onSubmitted: step.submitted()
    }
}
