pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

// Where a `pages.mail_talk.Writing` is typed and sent.
ColumnLayout {
    id: composer

    required property var vm
    readonly property var view: vm.view
    required property string label
    required property string action
    property alias placeholder: editor.placeholder
    signal sent

    Layout.fillHeight: false
    Layout.margins: Theme.l
    spacing: Theme.s

    TaskStatus {
        view: composer.view
    }
    RowLayout {
        spacing: Theme.s

        Editor {
            id: editor
            Layout.preferredHeight: Math.min(contentHeight, 140)
            label: composer.label
            text: composer.view.draft
            submits: true
            onEdited: text => composer.vm.edit(text)
            onSubmitted: send.click()
        }
        ActionButton {
            id: send
            Layout.alignment: Qt.AlignBottom
            text: composer.action
            symbol: "send"
            filled: true
            busy: composer.view.busy
            enabled: composer.view.draft.trim() !== ""
            onClicked: {
                composer.sent();
                composer.vm.send();
            }
        }
    }
}
