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

    Notice {
        text: tab.view.held ? "" : "It has no lease now. Recover it onto a host from its Recovery tab."
        tone: "muted"
    }
    Notice {
        text: tab.view.held ? `${tab.view.concern} ${tab.view.stale}`.trim() : ""
        tone: tab.view.tone
    }
    Panel {
        visible: tab.view.held
        title: "Runway"

        Facts {
            columns: 3
            items: tab.view.facts
        }
        Fact {
            label: "Renewal"
            text: tab.view.renewal
        }
        Flow {
            Layout.fillWidth: true
            enabled: !tab.view.locked
            spacing: Theme.s

            ActionButton {
                text: "Extend now"
                symbol: "plus"
                onClicked: tab.vm.ask("extend")
            }
            ActionButton {
                text: "Change the allowance"
                symbol: "pencil"
                onClicked: tab.vm.ask("allow")
            }
        }
    }
    Panel {
        visible: tab.view.held
        title: "Machine"

        Untried {
            text: tab.view.notices
        }
        Flow {
            Layout.fillWidth: true
            enabled: !tab.view.locked
            spacing: Theme.s

            ActionButton {
                visible: !tab.view.contract  // an Evernode host shows none
                text: "Read its logs"
                onClicked: tab.vm.readLogs()
            }
            ActionButton {
                visible: tab.view.contract
                text: "Send an input"
                onClicked: tab.vm.ask("send")
            }
            ActionButton {
                text: tab.view.account
                onClicked: tab.vm.ask("account")
            }
            ActionButton {
                text: "End the lease"
                tone: "danger"
                onClicked: tab.vm.ask("end")
            }
        }
        TaskStatus {
            view: tab.view
        }
        Caption {
            visible: tab.view.logs !== ""
            text: "What its host answered · unverified"
        }
        Output {
            text: tab.view.logs
            follows: true
        }
    }
}
