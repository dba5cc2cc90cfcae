pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."

// Tabs over `[{value, label}]`. Short of room they close up, and then wrap: none is ever hidden.
Flow {
    id: tabs

    property alias model: repeater.model
    property string value
    signal chosen(string value)

    readonly property real needed: children.reduce((sum, child) => sum + child.implicitWidth, 0)
    readonly property int gap: Math.floor((width - needed) / Math.max(1, repeater.count - 1))
    readonly property bool wraps: gap < Theme.m

    Layout.fillWidth: true
    Layout.preferredWidth: 1
    topPadding: wraps ? 10 : 0
    spacing: wraps ? Theme.l : Math.min(Theme.xl, gap)
    Accessible.role: Accessible.PageTabList

    Repeater {
        id: repeater

        Pressable {
            id: tab
            required property var modelData
            readonly property bool current: modelData.value === tabs.value

            text: modelData.label
            topPadding: tabs.wraps ? 0 : 10
            bottomPadding: tabs.wraps ? 6 : 10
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
