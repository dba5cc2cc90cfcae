pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Scroll {
    id: tab

    required property var vm
    readonly property var view: vm.view
    readonly property bool inHand: view.up && !view.locked

    maximum: 1000

    Notice {
        text: tab.view.hasPulse ? tab.view.trouble : "Its pulse is kept in a wallet on an EVM network, and it has none. Create one on its Wallet tab, so that it can be recovered."
        detail: tab.view.troubleDetail
    }
    TaskStatus {
        view: tab.view
    }
    Notice {
        text: !(tab.view.play && tab.view.up) ? "" : "This agent is play. Destroy its machine, " + (tab.view.onLedger ? "and all its backups if you like, " : "") + "then bring it back with one button."
        tone: "accent"
        symbol: "flask-conical"

        ActionButton {
            text: "Destroy its machine"
            symbol: "bomb"
            tone: "danger"
            enabled: tab.inHand
            onClicked: tab.vm.destroyMachine()
        }
    }
    Panel {
        visible: tab.view.hasPulse
        title: "Pulse"

        RowLayout {
            spacing: Theme.l

            Fact {
                label: "Beats on the ledger every"
                text: tab.view.every
            }
            Fact {
                label: "Counts as stopped after"
                text: tab.view.after
            }
        }
        Fact {
            label: "Cost"
            text: tab.view.locked ? "Unlock to see it." : tab.view.overBudget ? "" : tab.view.cost
        }
        Notice {
            text: tab.view.overBudget && !tab.view.locked ? tab.view.cost : ""
        }
        ActionButton {
            text: "Change the pulse"
            symbol: "pencil"
            enabled: tab.inHand
            onClicked: tab.vm.ask("pace")
        }
    }
    Panel {
        visible: tab.view.hasPulse
        title: "Host"

        Paragraph {
            text: tab.view.host
            color: Theme.text
        }
        Flow {
            Layout.fillWidth: true
            spacing: Theme.s

            ActionButton {
                text: "Move to another host"
                symbol: "truck"
                enabled: tab.inHand
                onClicked: tab.vm.ask("move")
            }
            ActionButton {
                visible: tab.view.early
                text: "Recover without waiting"
                symbol: "life-buoy"
                enabled: !tab.view.locked
                onClicked: tab.vm.ask("recover")
            }
        }
    }
    Panel {
        visible: tab.view.hasPulse
        title: "Starter"

        Paragraph {
            text: tab.view.hasStarter ? "" : "None. A starter is a spare daemon on another machine, which restarts a stopped agent while you sleep."
            color: Theme.text
        }
        Notice {
            text: !tab.view.hasStarter ? "" : tab.view.standingKnown && !tab.view.locked ? tab.view.standing : "It has a starter."
            tone: !tab.view.standingKnown || tab.view.locked ? "muted" : tab.view.armed ? "ok" : "caution"
        }
        Paragraph {
            text: tab.view.trust
            size: 13
        }
        Flow {
            Layout.fillWidth: true
            spacing: Theme.s

            ActionButton {
                text: !tab.view.hasStarter ? "Name a starter" : tab.view.armed ? "Change its terms" : "Arm the starter"
                symbol: tab.view.hasStarter ? "pencil" : "plus"
                enabled: tab.inHand
                onClicked: tab.vm.ask(tab.view.hasStarter ? "arm" : "name")
            }
            ActionButton {
                visible: !tab.view.hasStarter
                text: "Compose file for an enclave"
                symbol: "file-down"
                enabled: !tab.view.locked
                onClicked: tab.vm.ask("compose")
            }
            ActionButton {
                visible: !tab.view.hasStarter
                text: "Name one in an enclave"
                symbol: "shield"
                enabled: tab.inHand
                onClicked: tab.vm.ask("enclave")
            }
            ActionButton {
                visible: tab.view.inEnclave
                text: "Check its attestation"
                symbol: "shield"
                enabled: !tab.view.locked
                onClicked: tab.vm.ask("attest")
            }
            ActionButton {
                visible: tab.view.hasStarter
                text: "Remove the starter"
                tone: "danger"
                enabled: !tab.view.locked
                onClicked: tab.vm.ask("remove")
            }
        }
    }
}
