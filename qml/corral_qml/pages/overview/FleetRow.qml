import QtQuick
import "../.."
import "../../controls"

// One `fleet_table.Line`.
Item {
    id: item

    required property var row
    required property Columns columns
    readonly property RowList list: ListView.view as RowList
    readonly property bool current: list?.selected === row.key
    signal ticked
    signal opened

    component Cell: Plain {
        anchors.verticalCenter: parent.verticalCenter
        size: 13
        Accessible.ignored: true
    }

    objectName: "row"
    width: list?.width ?? 0
    height: 46
    ListView.onPooled: visible = false
    ListView.onReused: visible = true
    Accessible.role: Accessible.ListItem
    Accessible.name: `${row.name} ${row.tags}, ${row.status}, ` + qsTr("%1 waiting, budget %2, runway %3, backup %4").arg(row.waiting || 0).arg(row.budget.value).arg(row.runway.value).arg(row.backup.value)
    Accessible.checkable: true
    Accessible.checked: row.ticked
    Accessible.onPressAction: opened()
    onCurrentChanged: if (current && list.activeFocus) Accessible.announce(Accessible.name)

    Rectangle {
        anchors.fill: parent
        anchors.margins: 1
        anchors.leftMargin: Theme.xs
        anchors.rightMargin: Theme.xs
        radius: Theme.controlRadius
        color: item.row.ticked ? Theme.wash(Theme.accent) : mouse.containsMouse ? Theme.hover : "transparent"
        border.width: item.current && item.list.byKeyboard ? 2 : 0
        border.color: Theme.accent
    }
    MouseArea {
        id: mouse
        anchors.fill: parent
        hoverEnabled: true
        onClicked: item.opened()
    }
    Check {
        x: Theme.l
        width: 28
        height: parent.height
        topPadding: 14
        focusPolicy: Qt.NoFocus
        checkable: false
        checked: item.row.ticked
        Accessible.name: qsTr("Tick %1").arg(item.row.name)
        onClicked: item.ticked()
    }
    Column {
        x: item.columns.name
        width: item.columns.state - x - Theme.m
        anchors.verticalCenter: parent.verticalCenter

        Plain {
            width: parent.width
            text: item.row.name
            font.weight: Font.Medium
            Accessible.ignored: true
        }
        Plain {
            width: parent.width
            visible: text !== ""
            text: item.row.tags
            size: Theme.small
            color: Theme.muted
            Accessible.ignored: true
        }
    }
    Icon {
        x: item.columns.state
        anchors.verticalCenter: parent.verticalCenter
        name: item.row.symbol
        size: 14
        color: Theme.tone(item.row.tone)
    }
    Cell {
        x: item.columns.state + 20
        width: item.columns.waiting - x
        text: item.row.status
        color: Theme.tone(item.row.tone)
    }
    Cell {
        x: item.columns.waiting
        text: item.row.waiting
        strong: true
        color: Theme.accent
    }
    Cell {
        x: item.columns.budget
        text: item.row.budget.value
        color: item.row.budget.tone === "caution" ? Theme.caution : Theme.text
    }
    Gauge {
        x: item.columns.budget + 40
        width: item.columns.runway - x - Theme.xl
        anchors.verticalCenter: parent.verticalCenter
        share: item.row.budget.share
        tone: item.row.budget.tone
    }
    Cell {
        x: item.columns.runway
        width: item.columns.backup - x - Theme.xs
        text: item.row.runway.value
        strong: item.row.runway.tone === "caution"
        color: strong ? Theme.caution : Theme.text
    }
    Cell {
        x: item.columns.backup
        text: item.row.backup.value
        strong: item.row.backup.tone === "caution"
        color: strong ? Theme.caution : Theme.text
    }
}
