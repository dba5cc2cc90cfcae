import QtQuick
import "../.."
import "../../controls"

Section {
    id: section

    readonly property var policy: vm.policy

    // Sums move with every spend, so they are read only while they can be seen.
    Timer {
        interval: 3000
        running: section.visible && section.policy.view.ceilings.length > 0
        repeat: true
        triggeredOnStart: true
        onTriggered: section.policy.refresh()
    }
    Panel {
        title: qsTr("Fleet ceiling")

        Paragraph {
            text: qsTr("An alarm sounds when all your agents together spend more of an asset than this. Real money and test networks are counted apart.")
            size: Theme.small
        }
        Entries {
            enabled: section.view.asOwner
            items: section.policy.view.ceilings
            onActed: (action, key) => section.policy.actOnCeiling(action, key)
        }
        ActionButton {
            text: qsTr("Add a ceiling")
            symbol: "plus"
            enabled: section.view.asOwner
            onClicked: section.policy.actOnCeiling("add", "")
        }
    }
    Panel {
        title: qsTr("Templates")

        Paragraph {
            text: qsTr("Named sets of limits and brakes. Apply one, or save your own, on an agent's Wallet tab.")
            size: Theme.small
        }
        Entries {
            enabled: section.view.asOwner
            items: section.policy.view.templates
            onActed: (_, key) => section.policy.removeTemplate(key)
        }
    }
}
