pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."

// The `steps` of a long task, of which the first `done` are behind us.
ColumnLayout {
    id: list

    required property var view

    visible: view.steps.length > 0
    spacing: 10

    Repeater {
        model: list.view.steps

        RowLayout {
            id: step
            required property int index
            required property string modelData
            readonly property bool past: index < list.view.done
            readonly property bool current: index === list.view.done
            readonly property bool failed: current && !list.view.busy

            spacing: Theme.m
            onCurrentChanged: if (current) Accessible.announce(modelData)

            Spinner {
                visible: step.current && !step.failed
            }
            Icon {
                visible: !step.current || step.failed
                name: step.past ? "circle-check" : step.failed ? "octagon-alert" : "circle-dashed"
                color: step.past ? Theme.ok : step.failed ? Theme.danger : Theme.muted
            }
            Paragraph {
                text: step.modelData
                color: step.past || step.current ? Theme.text : Theme.muted
                Accessible.name: (step.past ? qsTr("%1: done") : step.failed ? qsTr("%1: failed") : qsTr("%1: not yet")).arg(text)
            }
        }
    }
}
