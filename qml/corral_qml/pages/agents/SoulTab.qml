pragma ComponentBehavior: Bound
import QtQuick
import "../.."
import "../../controls"

PrivateTab {
    id: tab

    purpose: "see and change its soul and its settings"

    Scroll {
        maximum: 1000

        Reading {
            view: tab.view
        }
        DraftPanel {
            visible: tab.view.loaded
            vm: tab.vm.soul
            title: "Soul"
            about: "Who the agent is, and what it is for. Only you can change it. Saving starts the harness afresh."
            placeholder: "You are…"
        }
        Panel {
            visible: tab.view.loaded
            title: "Harness"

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
                text: "Change the harness"
                symbol: "pencil"
                onClicked: tab.vm.editHarness()
            }
        }
        Panel {
            visible: tab.view.loaded
            title: "Secret variables"

            Paragraph {
                text: "The harness gets these in its environment. Their values are never sent back."
                size: Theme.small
            }
            Entries {
                items: tab.view.variables
                onActed: (_, key) => tab.vm.removeVariable(key)
            }
            ActionButton {
                text: "Set a variable"
                symbol: "plus"
                onClicked: tab.vm.addVariable()
            }
        }
    }
}
