pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Scroll {
    id: tab

    required property var vm
    readonly property var view: vm.view

    maximum: 1000

    Panel {
        RowLayout {
            spacing: Theme.s

            ColumnLayout {
                spacing: Theme.xs

                Caption {
                    text: qsTr("Newest copy off its machine")
                }
                Plain {
                    Layout.fillWidth: true
                    text: tab.view.age
                    size: Theme.title
                    strong: true
                }
            }
            ActionButton {
                text: qsTr("Add a store")
                flat: true
                tone: "accent"
                enabled: tab.view.asOwner
                onClicked: tab.vm.addStore()
            }
            ActionButton {
                text: qsTr("Back up now")
                symbol: "database-backup"
                busy: tab.view.busy
                enabled: !tab.view.locked && tab.view.offline === ""
                onClicked: tab.vm.backUp()
            }
        }
        Prose {
            words: [tab.view.health, tab.view.locked ? qsTr("Unlock to back up, or to look into a checkpoint.") : tab.view.offline].filter(Boolean).join("\n")
            size: 13
        }
        Notice {
            text: tab.view.alert
        }
        Notice {
            text: tab.view.faults
        }
        TaskStatus {
            view: tab.view
        }
    }
    Panel {
        RowLayout {
            spacing: Theme.s

            Plain {
                text: qsTr("Drill")
                size: Theme.heading
                strong: true
            }
            Badge {
                text: tab.view.drillMark
                tone: tab.view.drillOk ? "ok" : "danger"
                symbol: tab.view.drillOk ? "circle-check" : "octagon-alert"
            }
            Item {
                Layout.fillWidth: true
            }
            ActionButton {
                text: qsTr("Run a drill")
                symbol: "shield-check"
                busy: tab.view.drilling.busy
                enabled: tab.view.asOwner && tab.view.canDrill
                onClicked: tab.vm.drill()
            }
        }
        Prose {
            words: (!tab.view.locked && tab.view.drill) || qsTr("A drill restores the newest checkpoint into a scratch folder and checks it. One runs at your first unlock of each week.")
            size: 13
        }
        TaskStatus {
            view: tab.view.drilling
        }
    }
    Panel {
        title: timeline.items.length ? tab.view.count : qsTr("No checkpoints yet")

        Paragraph {
            text: timeline.items.length ? "" : qsTr("A checkpoint holds its workspace and its journal, encrypted. Each one shows here, with its copies.")
            size: 13
        }
        Entries {
            id: timeline
            items: tab.view.checkpoints
            onActed: (action, key) => tab.vm.act(action, key)
        }
        ActionButton {
            visible: tab.view.hasOlder
            text: qsTr("Show older")
            onClicked: tab.vm.older()
        }
    }
}
