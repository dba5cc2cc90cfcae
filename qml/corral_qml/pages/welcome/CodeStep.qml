import QtQuick
import "../../controls"

Step {
    id: step

    title: qsTr("Send this code to your other computer")
    text: qsTr("There, open Settings and choose “Add a computer”. The code is no secret.")
    action: qsTr("Continue")
    onSubmitted: vm.openInvitation(file.text)
    Component.onCompleted: file.take()

    Output {
        text: step.view.code
        maximum: 110
    }
    CheckValue {
        label: qsTr("It must show this check value")
        value: step.view.check
    }
    Field {
        id: file
        label: qsTr("Invitation")
        hint: qsTr("The file that your other computer then writes.")
        browse: "file"
        vm: step.vm
        onSubmitted: step.submitted()
    }
}
