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
        text: tab.view.held ? "" : qsTr("It has no lease now. Recover it onto a host from its Recovery tab.")
        tone: "muted"
    }
    Notice {
        text: tab.view.held ? `${tab.view.concern} ${tab.view.stale}`.trim() : ""
        tone: tab.view.tone
    }
    Panel {
        visible: tab.view.held
        title: qsTr("Runway")

        Facts {
            columns: 3
            items: tab.view.facts
        }
        Fact {
            label: qsTr("Renewal")
            text: tab.view.renewal
        }
        Flow {
            Layout.fillWidth: true
            enabled: !tab.view.locked
            spacing: Theme.s

            ActionButton {
                text: qsTr("Extend now")
                symbol: "plus"
                onClicked: tab.vm.ask("extend")
            }
            ActionButton {
                text: qsTr("Change the allowance")
                symbol: "pencil"
                onClicked: tab.vm.ask("allow")
            }
        }
    }
    Panel {
        visible: tab.view.held
        title: qsTr("Machine")

        Untried {
            text: tab.view.notices
        }
        Flow {
            Layout.fillWidth: true
            enabled: !tab.view.locked
            spacing: Theme.s

            ActionButton {
                visible: !tab.view.contract  // an Evernode host shows none
                text: qsTr("Read its logs")
                onClicked: tab.vm.readLogs()
            }
            ActionButton {
                visible: tab.view.contract
                text: qsTr("Send an input")
                onClicked: tab.vm.ask("send")
            }
            ActionButton {
                text: tab.view.account
                onClicked: tab.vm.ask("account")
            }
            ActionButton {
                text: qsTr("End the lease")
                tone: "danger"
                onClicked: tab.vm.ask("end")
            }
        }
        TaskStatus {
            view: tab.view
        }
        Caption {
            visible: tab.view.logs !== ""
            text: qsTr("What its host answered · unverified")
        }
        Output {
            text: tab.view.logs
            follows: true
        }
    }
}
