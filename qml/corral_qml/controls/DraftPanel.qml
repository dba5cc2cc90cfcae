import QtQuick
import QtQuick.Layouts
import ".."

// A text that is edited here and kept elsewhere, for a `draft.Draft`.
Panel {
    id: panel

    required property var vm
    readonly property var view: vm.view
    property alias about: explanation.text
    property alias placeholder: editor.placeholder

    Paragraph {
        id: explanation
        size: Theme.small
    }
    Paragraph {
        text: panel.view.loaded ? "" : qsTr("Not read yet.")
    }
    Editor {
        id: editor
        Layout.preferredHeight: Math.max(120, Math.min(contentHeight, 240))
        visible: panel.view.loaded
        label: qsTr("%1 text").arg(panel.title)
        text: panel.view.draft
        onEdited: text => panel.vm.edit(text)
    }
    TaskStatus {
        view: panel.view
    }
    RowLayout {
        visible: panel.view.loaded
        enabled: panel.view.changed
        spacing: Theme.s

        ActionButton {
            text: qsTr("Save %1").arg(panel.title)
            filled: true
            busy: panel.view.busy
            onClicked: panel.vm.save()
        }
        ActionButton {
            text: qsTr("Discard changes")
            onClicked: panel.vm.revert()
        }
    }
}
