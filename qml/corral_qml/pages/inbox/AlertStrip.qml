pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

// Alarms and agents that need the owner, above the requests.
ColumnLayout {
    id: strip

    required property var vm
    readonly property var view: vm.view

    spacing: 0

    Slots {
        id: slots
        items: strip.view.alerts
    }
    Repeater {
        model: slots.count

        Rectangle {
            id: row
            required property int index
            readonly property var alert: slots.seen[index]

            Layout.fillWidth: true
            implicitHeight: line.implicitHeight + 2 * line.y
            color: Theme.wash(Theme.tone(alert.tone))

            RowLayout {
                id: line
                x: 20
                y: 10
                width: parent.width - x - Theme.l
                spacing: Theme.m

                Icon {
                    name: row.alert.symbol
                    size: 20
                    color: Theme.tone(row.alert.tone)
                }
                ColumnLayout {
                    spacing: 2

                    Plain {
                        Layout.fillWidth: true
                        text: row.alert.title
                        strong: true
                    }
                    Prose {
                        words: strip.view.locked ? qsTr("Unlock to see to it.") : row.alert.text
                        size: 13
                        maximumLineCount: 2
                        elide: Text.ElideRight
                    }
                }
                ActionButton {
                    visible: row.alert.freezable
                    text: qsTr("Freeze")
                    symbol: "snowflake"
                    filled: true
                    Accessible.name: `${text}: ${row.alert.title}`
                    onClicked: strip.vm.freeze(row.alert.agent)
                }
                ActionButton {
                    text: row.alert.label
                    filled: row.alert.tone === "danger" && !row.alert.freezable
                    enabled: !strip.view.locked
                    Accessible.name: `${text}: ${row.alert.title}`
                    onClicked: row.alert.alarm ? strip.vm.review(row.alert.alarm) : strip.vm.act(row.alert.action, row.alert.agent)
                }
            }
            Divider {
                anchors.bottom: parent.bottom
                width: parent.width
            }
        }
    }
    Paragraph {
        Layout.margins: Theme.s
        Layout.leftMargin: 20
        text: strip.view.more
        size: Theme.small
    }
}
