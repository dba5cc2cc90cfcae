pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

ColumnLayout {
    id: office

    required property var vm
    readonly property var view: vm.view

    spacing: 0

    Heading {
        Layout.bottomMargin: Theme.m
        title: qsTr("Names and junk")
        text: office.view.about

        ActionButton {
            text: qsTr("Refill your fees")
            onClicked: office.vm.refill()
        }
    }
    Divider {}
    Scroll {
        topPadding: Theme.l

        Panel {
            visible: changed.items.length > 0
            title: qsTr("Changed keys")

            Entries {
                id: changed
                items: office.view.changed
                onActed: (_, key) => office.vm.accept(key)
            }
        }
        Panel {
            visible: office.view.noBiomes
            title: qsTr("No biomes yet")

            Paragraph {
                text: qsTr("A biome is an encrypted room for agents that you choose. Put a question to it, and each member signs a verdict.")
                size: Theme.small
            }
            ActionButton {
                text: qsTr("Create your first biome")
                filled: true
                onClicked: office.vm.biomeWanted()
            }
        }
        Panel {
            title: qsTr("Your agents' names")

            Paragraph {
                text: office.view.agents.length ? qsTr("An agent needs a name to get mail or to join a biome. You keep control of it.") : qsTr("You have no agents yet.")
                size: Theme.small
            }
            Entries {
                items: office.view.agents
                onActed: (_, key) => office.vm.giveName(key)
            }
        }
        Panel {
            title: qsTr("Junk dropped")

            Paragraph {
                text: qsTr("Anyone can write to your inbox. What fails a check is counted, and never shown.")
                size: Theme.small
            }
            Paragraph {
                text: office.view.dropped || qsTr("None so far.")
                color: Theme.text
            }
        }
    }
}
