pragma ComponentBehavior: Bound
import QtQuick
import "../controls"

Sheet {
    id: dialog

    width: 620
    title: view.title
    dismissal: qsTr("Done")
    onOpened: takeButton()

    beside: ActionButton {
        text: qsTr("Check again")
        symbol: "refresh-cw"
        enabled: !dialog.view.busy && dialog.view.progress === ""
        onClicked: dialog.vm.reload()
    }

    Paragraph {
        text: dialog.view.text
    }
    Entries {
        ours: true
        items: dialog.view.entries
        onActed: (action, key) => dialog.vm.act(action, key)
    }
}
