import QtQuick
import "../controls"

// What Arweave costs, and where its credit goes.
Sheet {
    id: dialog

    width: 640
    title: qsTr("Credit for %1").arg(view.name)
    action: view.unsent ? qsTr("Pay and send now") : ""
    dismissal: qsTr("Done")
    onOpened: takeButton()
    onSubmitted: vm.send()
    beside: ActionButton {
        text: qsTr("Check again")
        enabled: !dialog.view.busy
        onClicked: dialog.vm.check()
    }

    Caption {
        visible: dialog.view.known
        text: qsTr("Paying address")
    }
    Address {
        visible: dialog.view.known
        value: dialog.view.address
        what: qsTr("Paying address")
    }
    Paragraph {
        text: dialog.view.funding
    }
    Facts {
        columns: 2
        items: dialog.view.facts
    }
}
