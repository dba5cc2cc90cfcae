pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

PrivateTab {
    id: tab

    lockedText: qsTr("Unlock to see its name, its Anima and its tasks.")

    Scroll {
        maximum: 1000

        Reading {
            visible: tab.view.trouble !== ""
            view: tab.view
        }
        Panel {
            title: tab.view.name || qsTr("It has no name yet")

            Prose {
                words: tab.view.standing
                size: Theme.small
            }
            Notice {
                text: tab.view.warning
            }
            Entries {
                items: tab.view.changed
                onActed: (_, key) => tab.vm.review(key)
            }
            TaskStatus {
                view: tab.view
            }
            Fact {
                visible: text !== ""
                label: qsTr("Junk dropped, as it reports")
                text: tab.view.dropped
            }
            ActionButton {
                visible: tab.view.name !== ""
                text: qsTr("Refill its fees")
                onClicked: tab.vm.refill()
            }
            ActionButton {
                visible: tab.view.name === ""
                text: tab.view.naming
                filled: true
                onClicked: tab.vm.giveName()
            }
        }
        DraftPanel {
            visible: tab.view.name !== ""
            vm: tab.vm.anima
            title: qsTr("Anima")
            about: qsTr("What it goes by when others ask it something, and the experts that it may pass a question to. Saving costs a network fee, and needs no restart.")
            placeholder: qsTr("I am…")
        }
        Panel {
            title: qsTr("How it thinks")

            Paragraph {
                text: tab.view.thinks || qsTr("Not read yet.")
            }
            Notice {
                text: tab.view.problem
            }
            Repeater {
                model: tab.view.facts

                Fact {
                    required property var modelData
                    label: modelData.label
                    text: modelData.text
                }
            }
            RowLayout {
                visible: tab.view.method !== ""
                spacing: Theme.s

                ActionButton {
                    text: tab.view.method === "endpoint" ? qsTr("Change the endpoint") : qsTr("Use an endpoint")
                    onClicked: tab.vm.useEndpoint()
                }
                ActionButton {
                    visible: tab.view.method !== "harness"
                    text: qsTr("Use its harness")
                    onClicked: tab.vm.useHarness()
                }
            }
        }
        Panel {
            visible: tab.view.method !== ""
            title: qsTr("Paid tasks")

            Paragraph {
                text: tab.view.tasks.length ? qsTr("As its daemon reports them. History has what the ledger confirms.") : qsTr("It has bought and sold none yet.")
                size: Theme.small
            }
            Entries {
                items: tab.view.offers.concat(tab.view.tasks)
                onActed: (_, key) => tab.vm.withdraw(key)
            }
            ActionButton {
                text: qsTr("Offer a task")
                symbol: "plus"
                onClicked: tab.vm.offer()
            }
        }
    }
}
