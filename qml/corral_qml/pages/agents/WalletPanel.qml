pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Panel {
    id: panel

    required property var vm
    required property var wallet

    RowLayout {
        spacing: Theme.s

        Plain {
            Layout.maximumWidth: panel.width / 3
            text: panel.wallet.label
            size: Theme.heading
            strong: true
        }
        Badge {
            text: panel.wallet.testnet ? qsTr("Test network") : ""
        }
        Caption {
            horizontalAlignment: Text.AlignRight
            text: panel.wallet.age
        }
        ActionButton {
            implicitHeight: 28
            horizontalPadding: 6
            flat: true
            tone: "muted"
            symbol: "refresh-cw"
            busy: panel.vm.view.busy
            Accessible.name: qsTr("Check the balances now")
            onClicked: panel.vm.recheck()
        }
    }
    Notice {
        text: panel.wallet.trouble
    }
    Untried {
        text: panel.wallet.caveat
    }
    Slots {
        id: holdings
        items: panel.wallet.holdings
    }
    Repeater {
        model: holdings.count

        ColumnLayout {
            id: entry
            required property int index
            readonly property var holding: holdings.seen[index]

            spacing: Theme.s

            Divider {}
            RowLayout {
                Layout.topMargin: Theme.xs

                ColumnLayout {
                    spacing: 2

                    Paragraph {
                        text: entry.holding.balance
                        size: Theme.title
                        strong: true
                        color: Theme.text
                        lineHeight: 1
                    }
                    Paragraph {
                        text: entry.holding.limit
                    }
                }
                ActionButton {
                    implicitHeight: 32
                    horizontalPadding: 10
                    text: qsTr("Limits")
                    symbol: "sliders-horizontal"
                    enabled: panel.vm.view.asOwner && entry.holding.known
                    Accessible.name: qsTr("Change the %1 limits").arg(entry.holding.symbol)
                    onClicked: panel.vm.editLimit(panel.wallet.network, entry.holding.id)
                }
            }
            Meter {
                Layout.bottomMargin: Theme.xs
                visible: parts.length > 0
                parts: entry.holding.budget
            }
        }
    }
    Divider {}
    ColumnLayout {
        spacing: 0

        Caption {
            text: qsTr("Wallet address")
        }
        Address {
            value: panel.wallet.address
            what: qsTr("Wallet address")
        }
    }
    RowLayout {
        spacing: Theme.s

        ActionButton {
            text: qsTr("Fund")
            symbol: "qr-code"
            enabled: panel.vm.view.asOwner
            onClicked: panel.vm.fund(panel.wallet.network)
        }
        ActionButton {
            text: qsTr("Withdraw")
            symbol: "arrow-up-right"
            enabled: panel.vm.view.asOwner
            onClicked: panel.vm.withdraw(panel.wallet.network)
        }
        ActionButton {
            visible: panel.wallet.listable ?? false
            text: panel.wallet.listedOnly ? qsTr("Allow-list: on") : qsTr("Allow-list")
            flat: true
            tone: "accent"
            onClicked: panel.vm.allowList(panel.wallet.network)
        }
        ActionButton {
            visible: panel.wallet.makesCalls
            text: qsTr("Side account")
            flat: true
            tone: "accent"
            enabled: panel.vm.view.asOwner
            onClicked: panel.vm.collect(panel.wallet.network)
        }
    }
}
