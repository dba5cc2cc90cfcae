import QtQuick

Step {
    id: step

    title: qsTr("Is this your fleet?")
    text: step.view.fleet
    action: qsTr("They match")
    onSubmitted: vm.accept()
    Component.onCompleted: take()

    CheckValue {
        label: qsTr("Your other computer must show this second check value")
        value: step.view.fleetCheck
    }
}
