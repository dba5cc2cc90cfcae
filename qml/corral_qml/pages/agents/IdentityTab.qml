pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

PrivateTab {
    id: tab

    lockedText: qsTr("Unlock to see its identity and read its memory on the ledger.")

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
                    text: qsTr("Identity on %1").arg(tab.view.network)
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
                    text: qsTr("Identity account. Its money is in its wallet, not here.")
                }
                Address {
                    value: tab.view.address
                    what: qsTr("Identity account")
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
                    text: qsTr("Register")
                    filled: true
                    onClicked: tab.vm.enrol()
                }
                ActionButton {
                    visible: tab.view.canConfirm
                    text: qsTr("Confirm that it is yours")
                    filled: true
                    onClicked: tab.vm.confirm()
                }
                ActionButton {
                    text: qsTr("Browse")
                    symbol: "search"
                    Accessible.name: qsTr("Browse a registry")
                    onClicked: tab.vm.browse()
                }
                ActionButton {
                    text: qsTr("Install a registry")
                    flat: true
                    tone: "accent"
                    onClicked: tab.vm.install()
                }
            }
        }
        Panel {
            visible: tab.view.registered
            title: qsTr("Memory on the ledger")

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
                    text: tab.view.damage ? qsTr("Find the last good state") : qsTr("Check its history")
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
                text: qsTr("In the agent's own words · unverified")
            }
            Entries {
                id: values
                items: tab.view.values
            }
        }
        Panel {
            visible: tab.view.registered
            title: qsTr("Registration")

            Facts {
                items: tab.view.facts
            }
        }
    }
}
