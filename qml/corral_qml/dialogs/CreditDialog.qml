import QtQuick
import "../controls"

// What Arweave costs, and where its credit goes.
Sheet {
    id: dialog

    width: 640
    title: `Credit for ${view.name}`
    action: view.unsent ? "Pay and send now" : ""
    dismissal: "Done"
    onOpened: takeButton()
    onSubmitted: vm.send()
    beside: ActionButton {
        text: "Check again"
        enabled: !dialog.view.busy
        onClicked: dialog.vm.check()
    }

    Caption {
        visible: dialog.view.known
        text: "Paying address"
    }
    Address {
        visible: dialog.view.known
        value: dialog.view.address
        what: "Paying address"
    }
    Paragraph {
        text: dialog.view.funding
    }
    Facts {
        columns: 2
        items: dialog.view.facts
    }
}
