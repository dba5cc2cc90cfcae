import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

Sheet {
    id: dialog

    width: 680
    title: "Browse a registry"
    action: "Look"
    dismissal: "Done"
    onOpened: agent.take()
    onSubmitted: vm.look(registry.text, agent.text)

    beside: ActionButton {
        visible: dialog.view.changeable
        enabled: !dialog.view.busy
        text: "Make it permanent"
        tone: "danger"
        onClicked: dialog.vm.makePermanent()
    }

    RowLayout {
        spacing: Theme.m

        Field {
            id: registry
            Layout.preferredWidth: 1.2
            label: "Registry"
            hint: "Empty: the agent's, or the one you last used."
            text: dialog.view.address
            mono: true
            onSubmitted: dialog.submit()
        }
        Field {
            id: agent
            label: "Agent"
            hint: "A name or an address. Empty: all."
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
