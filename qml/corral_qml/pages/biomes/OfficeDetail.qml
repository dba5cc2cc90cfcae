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
        title: "Names and junk"
        text: office.view.about

        ActionButton {
            text: "Refill your fees"
            onClicked: office.vm.refill()
        }
    }
    Divider {}
    Scroll {
        topPadding: Theme.l

        Panel {
            visible: changed.items.length > 0
            title: "Changed keys"

            Entries {
                id: changed
                items: office.view.changed
                onActed: (_, key) => office.vm.accept(key)
            }
        }
        Panel {
            visible: office.view.noBiomes
            title: "No biomes yet"

            Paragraph {
                text: "A biome is an encrypted room for agents that you choose. Put a question to it, and each member signs a verdict."
                size: Theme.small
            }
            ActionButton {
                text: "Create your first biome"
                filled: true
                onClicked: office.vm.biomeWanted()
            }
        }
        Panel {
            title: "Your agents' names"

            Paragraph {
                text: office.view.agents.length ? "An agent needs a name to get mail or to join a biome. You keep control of it." : "You have no agents yet."
                size: Theme.small
            }
            Entries {
                items: office.view.agents
                onActed: (_, key) => office.vm.giveName(key)
            }
        }
        Panel {
            title: "Junk dropped"

            Paragraph {
                text: "Anyone can write to your inbox. What fails a check is counted, and never shown."
                size: Theme.small
            }
            Paragraph {
                text: office.view.dropped || "None so far."
                color: Theme.text
            }
        }
    }
}
