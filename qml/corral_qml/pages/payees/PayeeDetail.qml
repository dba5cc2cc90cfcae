import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Scroll {
    id: detail

    required property var vm
    readonly property var view: vm.view

    activeFocusOnTab: true
    Accessible.role: Accessible.Pane
    Accessible.name: view.name

    Paragraph {
        text: detail.view.name
        size: Theme.title
        strong: true
        color: Theme.text
        Accessible.role: Accessible.Heading
    }
    Notice {
        tone: "danger"
        text: detail.view.signed ? "" : "This row does not carry your signature, so Corral never uses it. Remove it, and save the payee again from a source that you trust."
    }
    Panel {
        ColumnLayout {
            spacing: 0

            Caption {
                text: "Address"
            }
            Address {
                value: detail.view.address
                what: "Payee's address"
            }
        }
        Facts {
            items: detail.view.facts
        }
    }
    RowLayout {
        enabled: !detail.view.locked
        spacing: Theme.s

        ActionButton {
            visible: detail.view.signed
            text: "Change"
            symbol: "pencil"
            onClicked: detail.vm.edit()
        }
        ActionButton {
            text: "Remove"
            tone: "danger"
            flat: true
            onClicked: detail.vm.remove()
        }
    }
}
