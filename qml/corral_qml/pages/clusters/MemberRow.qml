pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

ColumnLayout {
    id: row

    required property var member
    signal acted(string action)

    objectName: "member"
    spacing: 2
    Accessible.role: Accessible.ListItem
    Accessible.name: [member.name, member.status, member.seat || qsTr("Seated")].join(", ")

    Divider {
        Layout.bottomMargin: Theme.s
    }
    RowLayout {
        spacing: 6

        Plain {
            Layout.preferredWidth: 20
            text: row.member.number
            size: Theme.small
            color: Theme.muted
        }
        Plain {
            Layout.fillWidth: true
            Layout.maximumWidth: Math.ceil(implicitWidth)
            text: row.member.name
            font.weight: Font.Medium
            elide: Text.ElideMiddle
        }
        Badge {
            text: row.member.status
            symbol: row.member.symbol
            tone: row.member.tone
        }
        Badge {
            text: row.member.seat
        }
        Item {
            Layout.fillWidth: true
            implicitHeight: 28
        }
        Slots {
            id: actions
            items: row.member.actions
        }
        Repeater {
            model: actions.count

            ActionButton {
                required property int index
                implicitHeight: 28
                horizontalPadding: Theme.s
                flat: true
                tone: "accent"
                text: actions.seen[index].label
                Accessible.name: `${text}: ${row.member.name}`
                onClicked: row.acted(actions.seen[index].value)
            }
        }
    }
    Slots {
        id: facts
        items: row.member.facts
    }
    Repeater {
        model: facts.count

        RowLayout {
            id: fact
            required property int index

            Layout.leftMargin: 26

            Plain {
                Layout.preferredWidth: 80
                Layout.alignment: Qt.AlignTop
                text: facts.seen[fact.index].label
                size: 13
                color: Theme.muted
            }
            Paragraph {
                text: facts.seen[fact.index].text
                mono: fact.index === 0
                size: mono ? Theme.small : 13
                color: Theme.text
            }
        }
    }
}
