pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

ColumnLayout {
    id: members

    required property var vm
    readonly property var view: vm.view
    readonly property string headcount: view.headcount

    spacing: 0
    onHeadcountChanged: if (view.tab === "Members") settling.restart()

    // The rows have just moved: half of a double click must not remove the next member.
    Timer {
        id: settling
        interval: 500
    }
    Scroll {
        topPadding: Theme.l

        Panel {
            title: members.headcount

            Paragraph {
                text: members.view.ours ? qsTr("Remove acts at once: one transaction gives the others a new key.") : qsTr("Its owner decides who is in it.")
                size: Theme.small
            }
            Entries {
                items: members.view.members
                onActed: (action, key) => {
                    if (action !== "Remove" || !settling.running)
                        members.vm.act(action, key);
                }
            }
            RowLayout {
                visible: members.view.ours
                spacing: Theme.s

                ActionButton {
                    text: qsTr("Add members")
                    symbol: "plus"
                    onClicked: members.vm.add()
                }
                ActionButton {
                    visible: members.view.members.length > 2
                    text: qsTr("Remove several")
                    onClicked: members.vm.removeMany()
                }
            }
        }
        Panel {
            Fact {
                label: qsTr("Goal")
                text: members.view.goal || qsTr("None")
            }
            Fact {
                label: qsTr("Rules")
                text: members.view.rules || qsTr("None")
            }
            ActionButton {
                visible: members.view.ours
                text: qsTr("Change the goal and rules")
                symbol: "pencil"
                onClicked: members.vm.edit()
            }
        }
    }
    TaskStatus {
        Layout.margins: Theme.l
        view: members.view
    }
}
