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
        text: tab.view.hasPulse ? tab.view.trouble : qsTr("Its pulse is kept in a wallet on an EVM network, and it has none. Create one on its Wallet tab, so that it can be recovered.")
        detail: tab.view.troubleDetail
    }
    TaskStatus {
        view: tab.view
    }
    Notice {
        text: !(tab.view.play && tab.view.up) ? "" : tab.view.onLedger ? qsTr("This agent is play. Destroy its machine, and all its backups if you like, then bring it back with one button.") : qsTr("This agent is play. Destroy its machine, then bring it back with one button.")
        tone: "accent"
        symbol: "flask-conical"

        ActionButton {
            text: qsTr("Destroy its machine")
            symbol: "bomb"
            tone: "danger"
            enabled: tab.inHand
            onClicked: tab.vm.destroyMachine()
        }
    }
    Panel {
        visible: tab.view.hasPulse
        title: qsTr("Pulse")

        RowLayout {
            spacing: Theme.l

            Fact {
                label: qsTr("Beats on the ledger every")
                text: tab.view.every
            }
            Fact {
                label: qsTr("Counts as stopped after")
                text: tab.view.after
            }
        }
        Fact {
            label: qsTr("Cost")
            text: tab.view.locked ? qsTr("Unlock to see it.") : tab.view.overBudget ? "" : tab.view.cost
        }
        Notice {
            text: tab.view.overBudget && !tab.view.locked ? tab.view.cost : ""
        }
        ActionButton {
            text: qsTr("Change the pulse")
            symbol: "pencil"
            enabled: tab.inHand
            onClicked: tab.vm.ask("pace")
        }
    }
    Panel {
        visible: tab.view.hasPulse
        title: qsTr("Host")

        Paragraph {
            text: tab.view.host
            color: Theme.text
        }
        Flow {
            Layout.fillWidth: true
            spacing: Theme.s

            ActionButton {
                text: qsTr("Move to another host")
                symbol: "truck"
                enabled: tab.inHand
                onClicked: tab.vm.ask("move")
            }
            ActionButton {
                visible: tab.view.early
                text: qsTr("Recover without waiting")
                symbol: "life-buoy"
                enabled: tab.view.asOwner
                onClicked: tab.vm.ask("recover")
            }
        }
    }
    Panel {
        visible: tab.view.hasPulse
        title: qsTr("Starter")

        Paragraph {
            text: tab.view.hasStarter ? "" : qsTr("None. A starter is a spare daemon on another machine, which restarts a stopped agent while you sleep.")
            color: Theme.text
        }
        Notice {
            text: !tab.view.hasStarter ? "" : tab.view.standingKnown && !tab.view.locked ? tab.view.standing : qsTr("It has a starter.")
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
                text: !tab.view.hasStarter ? qsTr("Name a starter") : tab.view.armed ? qsTr("Change its terms") : qsTr("Arm the starter")
                symbol: tab.view.hasStarter ? "pencil" : "plus"
                enabled: tab.inHand
                onClicked: tab.vm.ask(tab.view.hasStarter ? "arm" : "name")
            }
            ActionButton {
                visible: !tab.view.hasStarter
                text: qsTr("Compose file for an enclave")
                symbol: "file-down"
                enabled: tab.view.asOwner
                onClicked: tab.vm.ask("compose")
            }
            ActionButton {
                visible: !tab.view.hasStarter
                text: qsTr("Name one in an enclave")
                symbol: "shield"
                enabled: tab.inHand
                onClicked: tab.vm.ask("enclave")
            }
            ActionButton {
                visible: tab.view.inEnclave
                text: qsTr("Check its attestation")
                symbol: "shield"
                enabled: !tab.view.locked
                onClicked: tab.vm.ask("attest")
            }
            ActionButton {
                visible: tab.view.hasStarter
                text: qsTr("Remove the starter")
                tone: "danger"
                enabled: tab.view.asOwner
                onClicked: tab.vm.ask("remove")
            }
        }
    }
}
