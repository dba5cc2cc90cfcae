pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."

// Named steps, of which the first `done` are behind us.
RowLayout {
    id: steps

    property alias names: repeater.model
    property int done: 0
    property string tone: "accent"

    spacing: Theme.xs

    Repeater {
        id: repeater

        ColumnLayout {
            id: step
            required property int index
            required property string modelData

            Layout.preferredWidth: 1
            spacing: 6

            Rectangle {
                Layout.fillWidth: true
                implicitHeight: 4
                radius: 2
                color: step.index < steps.done ? Theme.tone(steps.tone) : step.index === steps.done ? Qt.alpha(Theme.tone(steps.tone), 0.4) : Theme.divider
            }
            Caption {
                text: step.modelData
                color: step.index <= steps.done ? Theme.text : Theme.muted
                Accessible.name: (step.index < steps.done ? qsTr("%1: done") : qsTr("%1: not yet")).arg(text)
            }
        }
    }
}
