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
    Paragraph {
        visible: tab.view.wallets.length === 0
        text: "This agent has no wallet yet, so it cannot spend."
    }
    ActionButton {
        text: tab.view.wallets.length ? "Add a wallet on another network" : "Create its wallet"
        visible: tab.view.canAddWallet
        symbol: "plus"
        filled: tab.view.wallets.length === 0
        flat: !filled
        tone: "accent"
        enabled: !tab.view.locked
        onClicked: tab.vm.addWallet()
    }
}
