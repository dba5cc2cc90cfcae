import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

Sheet {
    id: dialog

    width: 680
    title: qsTr("Browse a registry")
    action: qsTr("Look")
    dismissal: qsTr("Done")
    onOpened: agent.take()
    onSubmitted: vm.look(registry.text, agent.text)

    beside: ActionButton {
        visible: dialog.view.changeable
        enabled: !dialog.view.busy
        text: qsTr("Make it permanent")
        tone: "danger"
        onClicked: dialog.vm.makePermanent()
    }

    RowLayout {
        spacing: Theme.m

        Field {
            id: registry
            Layout.preferredWidth: 1.2
            label: qsTr("Registry")
            hint: qsTr("Empty: the agent's, or the one you last used.")
            text: dialog.view.address
            mono: true
            onSubmitted: dialog.submit()
        }
        Field {
            id: agent
            label: qsTr("Agent")
            hint: qsTr("A name or an address. Empty: all.")
            onSubmitted: dialog.submit()
        }
    }
    Paragraph {
        text: dialog.view.text
    }
    Entries {
        items: dialog.view.entries
        onActed: (_, key) => dialog.vm.vouch(key)
    }
}
