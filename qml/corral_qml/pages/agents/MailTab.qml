pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

PrivateTab {
    id: tab

    purpose: "see its name, its Anima and its tasks"

    Scroll {
        maximum: 1000

        Reading {
            visible: tab.view.trouble !== ""
            view: tab.view
        }
        Panel {
            title: tab.view.name || "It has no name yet"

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
                label: "Junk dropped, as it reports"
                text: tab.view.dropped
            }
            ActionButton {
                visible: tab.view.name !== ""
                text: "Refill its fees"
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
            title: "Anima"
            about: "What it goes by when others ask it something, and the experts that it may pass a question to. Saving costs a network fee, and needs no restart."
            placeholder: "I am…"
        }
        Panel {
            title: "How it thinks"

            Paragraph {
                text: tab.view.thinks || "Not read yet."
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
                    text: tab.view.method === "endpoint" ? "Change the endpoint" : "Use an endpoint"
                    onClicked: tab.vm.useEndpoint()
                }
                ActionButton {
                    visible: tab.view.method !== "harness"
                    text: "Use its harness"
                    onClicked: tab.vm.useHarness()
                }
            }
        }
        Panel {
            visible: tab.view.method !== ""
            title: "Paid tasks"

            Paragraph {
                text: tab.view.tasks.length ? "As its daemon reports them. History has what the ledger confirms." : "It has bought and sold none yet."
                size: Theme.small
            }
            Entries {
                items: tab.view.offers.concat(tab.view.tasks)
                onActed: (_, key) => tab.vm.withdraw(key)
            }
            ActionButton {
                text: "Offer a task"
                symbol: "plus"
                onClicked: tab.vm.offer()
            }
        }
    }
}
