pragma ComponentBehavior: Bound
import QtQuick
import ".."

// Tabs over `[{value, label}]`.
Row {
    id: tabs

    property alias model: repeater.model
    property string value
    signal chosen(string value)

    spacing: Theme.xl
    Accessible.role: Accessible.PageTabList

    Repeater {
        id: repeater

        Pressable {
            id: tab
            required property var modelData
            readonly property bool current: modelData.value === tabs.value

            text: modelData.label
            verticalPadding: 10
            Accessible.role: Accessible.PageTab
            Accessible.selected: current
            onClicked: tabs.chosen(modelData.value)

            contentItem: Plain {
                text: tab.text
                font.weight: Font.Medium
                color: tab.current || tab.hovered ? Theme.text : Theme.muted
                Accessible.ignored: true
            }
            background: Item {
                Rectangle {
                    anchors.bottom: parent.bottom
                    width: parent.width
                    height: 2
                    visible: tab.current
                    color: Theme.accent
                }
                FocusRing {
                    visible: tab.visualFocus
                }
            }
        }
    }
}
