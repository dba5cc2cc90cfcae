pragma ComponentBehavior: Bound
import QtQuick
import "../../controls"

Scroll {
    id: tab

    required property var vm
    readonly property var view: vm.view

    maximum: 1000

    Notice {
        text: tab.view.offline
        symbol: "wifi-off"
    }
    Notice {
        text: tab.view.freezing
        tone: "accent"
        symbol: "snowflake"
    }
    Notice {
        text: tab.vm.policy.view.tripped
        tone: "danger"
    }
    Slots {
        id: raises
        items: tab.vm.policy.view.raises
    }
    Repeater {
        model: raises.count

        Notice {
            id: notice
            required property int index
            readonly property var lift: raises.seen[index]

            text: lift.text
            symbol: "timer"

            ActionButton {
                implicitHeight: 28
                text: qsTr("End it now")
                enabled: tab.view.asOwner
                Accessible.name: qsTr("End the %1 raise now").arg(notice.lift.symbol)
                onClicked: tab.vm.policy.endRaise(notice.lift.network, notice.lift.asset)
            }
        }
    }
    TaskStatus {
        view: tab.view
    }
    Slots {
        id: wallets
        items: tab.view.wallets
    }
    Repeater {
        model: wallets.count

        WalletPanel {
            required property int index
            vm: tab.vm
            wallet: wallets.seen[index]
        }
    }
    BrakesPanel {
        visible: wallets.count > 0
        vm: tab.vm.policy
    }
    Paragraph {
        visible: tab.view.wallets.length === 0
        text: qsTr("This agent has no wallet yet, so it cannot spend.")
    }
    ActionButton {
        text: tab.view.wallets.length ? qsTr("Add a wallet on another network") : qsTr("Create its wallet")
        visible: tab.view.canAddWallet
        symbol: "plus"
        filled: tab.view.wallets.length === 0
        flat: !filled
        tone: "accent"
        enabled: tab.view.asOwner
        onClicked: tab.vm.addWallet()
    }
}
