pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Panel {
    id: panel

    required property var vm

    padding: slots.count ? Theme.l : Theme.m
    spacing: 2
    title: slots.count ? qsTr("Needs a look") : ""

    Slots {
        id: slots
        items: panel.vm.view.troubles
    }
    RowLayout {
        Layout.leftMargin: Theme.xs
        visible: slots.count === 0
        spacing: Theme.s

        Icon {
            name: "circle-check"
            color: Theme.ok
        }
        Paragraph {
            text: panel.vm.view.calm
        }
    }
    Repeater {
        model: slots.count

        Line {
            id: row
            required property int index
            readonly property var entry: slots.seen[index]

            text: entry.title
            Accessible.description: entry.text
            onClicked: panel.vm.openTrouble(index)

            contentItem: RowLayout {
                spacing: Theme.m

                Rectangle {
                    implicitWidth: 32
                    implicitHeight: 32
                    radius: 16
                    color: Theme.wash(Theme.tone(row.entry.tone))

                    Icon {
                        anchors.centerIn: parent
                        name: row.entry.symbol
                        color: Theme.tone(row.entry.tone)
                    }
                }
                ColumnLayout {
                    spacing: 1

                    Plain {
                        Layout.fillWidth: true
                        text: row.text
                        font.weight: Font.Medium
                        Accessible.ignored: true
                    }
                    Caption {
                        text: row.entry.text
                        font.weight: Font.Normal
                        Accessible.ignored: true
                    }
                }
                ActionButton {
                    implicitHeight: 28
                    visible: row.entry.agent !== ""
                    text: qsTr("Open agent")
                    flat: true
                    tone: "accent"
                    Accessible.name: `${text}: ${row.text}`
                    onClicked: panel.vm.openAgent(row.entry.agent, "History")
                }
                Icon {
                    name: "chevron-right"
                }
            }
        }
    }
    ActionButton {
        Layout.leftMargin: 34
        implicitHeight: 28
        visible: panel.vm.view.moreTroubles > 0
        text: qsTr("Show %Ln more", "", panel.vm.view.moreTroubles)
        flat: true
        tone: "accent"
        onClicked: panel.vm.showAllTroubles()
    }
}
