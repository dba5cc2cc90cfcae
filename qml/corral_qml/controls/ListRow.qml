import QtQuick
import ".."

// Two lines about one thing, from a `rows.Row`.
Item {
    id: item

    required property var row
    readonly property RowList list: ListView.view as RowList
    readonly property bool current: list?.selected === row.key

    objectName: "row"
    width: list?.width ?? 0
    height: 64
    ListView.onPooled: visible = false
    ListView.onReused: visible = true
    Accessible.role: Accessible.ListItem
    Accessible.name: [row.title, row.aside, row.subtitle, row.status].join(", ")
    Accessible.selected: current
    Accessible.onPressAction: list.picked(row.key)
    onCurrentChanged: if (current && list.activeFocus) Accessible.announce(Accessible.name)

    Rectangle {
        anchors.fill: parent
        anchors.margins: 2
        anchors.leftMargin: Theme.s
        anchors.rightMargin: Theme.s
        radius: Theme.controlRadius + 2
        color: item.current ? Theme.wash(Theme.accent) : mouse.containsMouse ? Theme.hover : "transparent"
        border.width: item.current && item.list.byKeyboard ? 2 : 0
        border.color: Theme.accent
    }
    Plain {
        x: 20
        y: 13
        width: aside.x - x - Theme.s
        text: item.row.title
        strong: true
        Accessible.ignored: true
    }
    Plain {
        id: aside
        x: parent.width - width - 20
        y: 13
        width: Math.min(implicitWidth, item.width * 0.55)
        text: item.row.aside
        font.weight: Font.Medium
        Accessible.ignored: true
    }
    Plain {
        x: 20
        y: 36
        width: mark.x - x - Theme.s
        text: item.row.subtitle
        size: Theme.small
        color: Theme.muted
        Accessible.ignored: true
    }
    Icon {
        id: mark
        x: standing.x - 16
        anchors.verticalCenter: standing.verticalCenter
        name: item.row.symbol
        size: 12
        color: standing.color
    }
    Plain {
        id: standing
        x: parent.width - width - 20
        y: 36
        text: item.row.status
        size: Theme.small
        color: Theme.tone(item.row.tone)
        Accessible.ignored: true
    }
    MouseArea {
        id: mouse
        anchors.fill: parent
        hoverEnabled: true
        onClicked: {
            item.list.forceActiveFocus();
            item.list.byKeyboard = false;
            item.list.picked(item.row.key);
        }
    }
}
