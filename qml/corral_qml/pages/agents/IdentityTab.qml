pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

PrivateTab {
    id: tab

    purpose: "see its identity and read its memory on the ledger"

    Scroll {
        maximum: 1000

        Notice {
            text: tab.view.trouble
            detail: tab.view.troubleDetail
        }
        Panel {
            RowLayout {
                Plain {
                    Layout.fillWidth: true
                    text: `Identity on ${tab.view.network}`
                    size: Theme.heading
                    strong: true
                    Accessible.role: Accessible.Heading
                }
                Spinner {
                    visible: !tab.view.loaded && tab.view.trouble === ""
                }
                Badge {
                    objectName: "registration"
                    text: tab.view.status
                    symbol: tab.view.symbol
                    tone: tab.view.tone
                }
            }
            ColumnLayout {
                visible: tab.view.address.text !== ""
                spacing: 0

                Caption {
                    text: "Identity account. Its money is in its wallet, not here."
                }
                Address {
                    value: tab.view.address
                    what: "Identity account"
                }
            }
            Paragraph {
                text: tab.view.ownership
            }
            Flow {
                Layout.fillWidth: true
                visible: tab.view.loaded
                spacing: Theme.s

                ActionButton {
                    visible: !tab.view.registered
                    text: "Register"
                    filled: true
                    onClicked: tab.vm.enrol()
                }
                ActionButton {
                    visible: tab.view.canConfirm
                    text: "Confirm that it is yours"
                    filled: true
                    onClicked: tab.vm.confirm()
                }
                ActionButton {
                    text: "Browse"
                    symbol: "search"
                    Accessible.name: "Browse a registry"
                    onClicked: tab.vm.browse()
                }
                ActionButton {
                    text: "Install a registry"
                    flat: true
                    tone: "accent"
                    onClicked: tab.vm.install()
                }
            }
        }
        Panel {
            visible: tab.view.registered
            title: "Memory on the ledger"

            Notice {
                text: tab.view.damage
                tone: "danger"
            }
            RowLayout {
                Paragraph {
                    text: tab.view.written
                }
                ActionButton {
                    implicitHeight: 32
                    text: tab.view.damage ? "Find the last good state" : "Check its history"
                    filled: tab.view.damage !== ""
                    onClicked: tab.vm.mend()
                }
            }
            Meter {
                visible: parts.length > 0
                parts: tab.view.room
            }
            Caption {
                visible: values.visible
                text: "In the agent's own words · unverified"
            }
            Entries {
                id: values
                items: tab.view.values
            }
        }
        Panel {
            visible: tab.view.registered
            title: "Registration"

            Facts {
                items: tab.view.facts
            }
        }
    }
}
