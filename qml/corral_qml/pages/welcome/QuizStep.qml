pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Step {
    id: step

    function field(index: int): Field {
        return fields.itemAt(index) as Field;
    }

    title: qsTr("Check your paper")
    text: qsTr("Type these words from what you wrote down.")
    action: qsTr("Continue")
    onSubmitted: vm.check(Array.from({ length: fields.count }, (_, index) => field(index).text))
    Component.onCompleted: field(0).take()

    RowLayout {
        spacing: Theme.m

        Repeater {
            id: fields
            model: step.view.asked

            Field {
                required property int index
                required property int modelData
                label: qsTr("Word %1").arg(modelData)
                mono: true
                onSubmitted: index + 1 < fields.count ? step.field(index + 1).take() : step.submitted()
            }
        }
    }
}
