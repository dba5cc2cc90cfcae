pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

FocusScope {
    id: page

    required property var vm
    readonly property var view: vm.view

    focus: true

    AlertStrip {
        id: strip
        width: parent.width
        visible: page.view.hasAlerts
        vm: page.vm.strip
    }
    RowLayout {
        anchors.fill: parent
        anchors.topMargin: strip.visible ? strip.height : 0
        spacing: 0

        ListPane {
            title: qsTr("Inbox")
            visible: page.view.selected !== ""
            beside: Plain {
                rightPadding: Theme.xs
                text: page.view.summary
                size: Theme.small
                color: Theme.muted
            }

            RowList {
                id: list
                label: qsTr("Requests, soonest deadline first")
                focus: true
                model: page.vm.rows
                selected: page.view.selected
                delegate: ListRow {}
                onPicked: key => page.vm.select(key)
                onOpened: card.take()
            }
            Triage {
                vm: page.vm
            }
        }
        Item {
            Layout.fillWidth: true
            Layout.fillHeight: true

            // Built before it is needed, so that an arrival only has to fill it in.
            Card {
                id: card
                anchors.horizontalCenter: parent.horizontalCenter
                y: Theme.l
                width: Math.min(parent.width - 2 * Theme.l, 640)
                height: Math.min(implicitHeight, parent.height - 2 * Theme.l)
                visible: page.view.selected !== ""
                vm: page.vm.shown
                hasNext: page.view.hasNext
                onActed: list.forceActiveFocus()
                onDismissed: {
                    page.vm.next();
                    list.forceActiveFocus();
                }
                Keys.onEscapePressed: list.forceActiveFocus()
            }
            Loader {
                anchors.fill: parent
                active: page.view.selected === ""
                sourceComponent: Empty {
                    symbol: page.view.hasAgents ? "inbox" : "bot"
                    title: page.view.hasAlerts ? qsTr("No request waits") : page.view.hasAgents ? qsTr("Nothing needs you") : qsTr("Add your first agent")
                    text: page.view.hasAgents ? page.view.checked : qsTr("Give it a wallet with limits that the network enforces. Whatever it wants to spend beyond them comes here for your yes or no.")

                    Notice {
                        text: page.view.unreachable
                        symbol: "wifi-off"
                    }
                    ActionButton {
                        Layout.alignment: Qt.AlignHCenter
                        visible: !page.view.hasAgents
                        enabled: page.view.asOwner
                        text: qsTr("Add an agent")
                        symbol: "plus"
                        filled: true
                        onClicked: page.vm.addAgent()
                    }
                }
            }
        }
    }
}
