import QtQuick

Step {
    id: step

    title: "Is this your fleet?"
    text: step.view.fleet
    action: "They match"
    onSubmitted: vm.accept()
    Component.onCompleted: take()

    CheckValue {
        label: "Your other computer must show this second check value"
        value: step.view.fleetCheck
    }
}
