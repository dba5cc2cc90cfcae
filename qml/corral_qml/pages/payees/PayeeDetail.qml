import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Scroll {
    id: pane

    required property var vm
    readonly property var view: vm.view

    activeFocusOnTab: true
    Accessible.role: Accessible.Pane
    Accessible.name: view.name

    Paragraph {
        text: pane.view.name
        size: Theme.title
        strong: true
        color: Theme.text
        Accessible.role: Accessible.Heading
    }
    Notice {
        tone: "danger"
        text: pane.view.signed ? "" : qsTr("This row does not carry your signature, so Corral never uses it. Remove it, and save the payee again from a source that you trust.")
    }
    Panel {
        ColumnLayout {
            spacing: 0

            Caption {
                text: qsTr("Address")
            }
            Address {
                value: pane.view.address
                what: qsTr("Payee's address")
            }
        }
        Facts {
            items: pane.view.facts
        }
    }
    RowLayout {
        enabled: pane.view.asOwner
        spacing: Theme.s

        ActionButton {
            visible: pane.view.signed
            text: qsTr("Change")
            symbol: "pencil"
            onClicked: pane.vm.edit()
        }
        ActionButton {
            text: qsTr("Remove")
            tone: "danger"
            flat: true
            onClicked: pane.vm.remove()
        }
    }
}
