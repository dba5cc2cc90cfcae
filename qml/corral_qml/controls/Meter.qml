pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."

// A budget bar. Each of `parts` is `{share, tone, label}`; `mark` is where the limit lies.
ColumnLayout {
    id: meter

    property var parts: []
    property real mark: -1
    property bool keyed: true  // each label has its colour beside it

    Layout.fillWidth: true
    spacing: Theme.s

    Rectangle {
        id: track
        Layout.fillWidth: true
        implicitHeight: 8
        radius: 3
        color: Theme.divider

        Row {
            Repeater {
                model: meter.parts

                Rectangle {
                    required property var modelData
                    width: modelData.share ? Math.max(3, modelData.share * track.width) : 0
                    height: track.height
                    radius: track.radius
                    color: Theme.fill(Theme.tone(modelData.tone))
                }
            }
        }
        Rectangle {
            visible: meter.mark >= 0
            x: meter.mark * track.width - 1
            y: -4
            width: 2
            height: 16
            color: Theme.text
        }
    }
    Flow {
        Layout.fillWidth: true
        spacing: Theme.m

        Repeater {
            model: meter.parts

            Plain {
                id: key
                required property var modelData
                width: Math.min(implicitWidth, meter.width)
                leftPadding: meter.keyed ? Theme.m : 0
                text: modelData.label
                size: Theme.small
                color: Theme.muted

                Rectangle {
                    readonly property bool limit: key.modelData.tone === "limit"
                    visible: meter.keyed
                    anchors.verticalCenter: parent.verticalCenter
                    x: limit ? 4 : 0
                    width: limit ? 2 : 7
                    height: limit ? 12 : 7
                    radius: limit ? 0 : 2
                    color: limit ? Theme.text : key.modelData.tone === "track" ? Theme.divider : Theme.fill(Theme.tone(key.modelData.tone))
                }
            }
        }
    }
}
