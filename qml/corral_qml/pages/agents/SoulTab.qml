pragma ComponentBehavior: Bound
import QtQuick
import "../.."
import "../../controls"

PrivateTab {
    id: tab

    lockedText: qsTr("Unlock to see and change its soul and its settings.")

    Scroll {
        maximum: 1000

        Reading {
            view: tab.view
        }
        DraftPanel {
            visible: tab.view.loaded
            vm: tab.vm.soul
            title: qsTr("Soul")
            about: qsTr("Who the agent is, and what it is for. Only you can change it. Saving starts the harness afresh.")
            placeholder: qsTr("You are…")
        }
        Panel {
            visible: tab.view.loaded
            title: qsTr("Harness")

            Repeater {
                model: tab.view.facts

                Fact {
                    required property var modelData
                    required property int index
                    label: modelData.label
                    text: modelData.text
                    mono: index > 0
                }
            }
            ActionButton {
                text: qsTr("Change the harness")
                symbol: "pencil"
                onClicked: tab.vm.editHarness()
            }
        }
        Panel {
            visible: tab.view.loaded
            title: qsTr("Secret variables")

            Paragraph {
                text: qsTr("The harness gets these in its environment. Their values are never sent back.")
                size: Theme.small
            }
            Entries {
                items: tab.view.variables
                onActed: (_, key) => tab.vm.removeVariable(key)
            }
            ActionButton {
                text: qsTr("Set a variable")
                symbol: "plus"
                onClicked: tab.vm.addVariable()
            }
        }
    }
}
