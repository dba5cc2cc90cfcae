pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."

// Tabs over `[{value, label}]`. Short of room they close up, and then wrap.
Flow {
    id: tabs

    property alias model: repeater.model
    property var more: []  // the seldom used ones, in a menu at the end
    property string value
    signal chosen(string value)

    readonly property real needed: children.reduce((sum, child) => sum + (child.visible ? child.implicitWidth : 0), 0)
    readonly property int gap: Math.floor((width - needed) / Math.max(1, repeater.count - (more.length ? 0 : 1)))
    readonly property bool wraps: gap < Theme.m

    function take(): void {
        const index = Array.from(model).findIndex(option => option.value === value);
        (repeater.itemAt(index) ?? menu).forceActiveFocus(Qt.TabFocusReason);
    }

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
            focusPolicy: Qt.StrongFocus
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
            background: Marks {
                current: tab.current
                ringed: tab.visualFocus
            }
        }
    }
    Choice {
        id: menu
        readonly property bool current: tabs.more.some(option => option.value === tabs.value)

        visible: tabs.more.length > 0
        implicitWidth: implicitContentWidth + rightPadding
        implicitHeight: implicitContentHeight + topPadding + bottomPadding
        topPadding: tabs.wraps ? 0 : 10
        bottomPadding: tabs.wraps ? 6 : 10
        leftPadding: 0
        rightPadding: 28
        hoverEnabled: true
        label: qsTr("More")
        model: tabs.more
        value: tabs.value
        onChosen: value => tabs.chosen(value)

        contentItem: Plain {
            text: tabs.more.find(option => option.value === tabs.value)?.label ?? menu.label
            font.weight: Font.Medium
            color: menu.current || menu.hovered ? Theme.text : Theme.muted
            Accessible.ignored: true
        }
        background: Marks {
            current: menu.current
            ringed: menu.visualFocus
        }
    }

    component Marks: Item {
        id: marks
        required property bool current
        required property bool ringed

        Rectangle {
            anchors.bottom: parent.bottom
            width: parent.width
            height: 2
            visible: marks.current
            color: Theme.accent
        }
        FocusRing {
            anchors.leftMargin: -6
            anchors.rightMargin: -6
            anchors.topMargin: tabs.wraps ? -3 : 4
            anchors.bottomMargin: 4
            visible: marks.ringed
        }
    }
}
