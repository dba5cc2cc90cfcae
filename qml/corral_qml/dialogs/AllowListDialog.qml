pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

Sheet {
    id: dialog

    readonly property int additions: view.additions
    readonly property bool idle: view.known && !view.busy

    function add(): void {
        if (idle && payee.text.trim())
            vm.add(payee.text, tag.text);
    }

    width: 620
    title: view.title
    dismissal: qsTr("Done")
    onOpened: view.locked ? takeButton() : payee.take()
    onAdditionsChanged: payee.text = tag.text = ""

    beside: ActionButton {
        text: !dialog.view.known ? qsTr("Check again") : dialog.view.on ? qsTr("Turn the list off") : qsTr("Turn the list on")
        symbol: !dialog.view.known ? "refresh-cw" : dialog.view.on ? "shield-off" : "shield-check"
        enabled: !dialog.view.busy && dialog.view.progress === "" && (!dialog.view.on || dialog.view.asOwner)
        onClicked: dialog.view.known ? dialog.vm.toggle() : dialog.vm.reload()
    }

    Notice {
        text: dialog.view.text
        tone: dialog.view.on ? "ok" : "muted"
        symbol: dialog.view.on ? "shield-check" : "shield-off"
    }
    Paragraph {
        text: dialog.view.effect + (dialog.view.locked ? " " + qsTr("Unlock to add a payee or to turn it off.") : "")
    }
    RowLayout {
        visible: !dialog.view.locked
        spacing: Theme.s

        Field {
            id: payee
            label: qsTr("Payee's name or address")
            onSubmitted: dialog.add()
        }
        Field {
            id: tag
            Layout.fillWidth: false
            Layout.preferredWidth: 130
            visible: dialog.view.tagged
            label: qsTr("Destination tag")
            onSubmitted: dialog.add()
        }
        ActionButton {
            Layout.alignment: Qt.AlignBottom
            text: qsTr("Add")
            symbol: "plus"
            enabled: dialog.idle && payee.text.trim() !== ""
            onClicked: dialog.add()
        }
    }
    Entries {
        ours: true
        enabled: dialog.idle
        items: dialog.view.entries
        onActed: (action, key) => dialog.vm.act(action, key)
    }
}
