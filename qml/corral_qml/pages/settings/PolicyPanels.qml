import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

ColumnLayout {
    id: panels

    required property var vm
    readonly property var view: vm.view

    spacing: Theme.l

    // Sums move with every spend, so they are read only while they can be seen.
    Timer {
        interval: 3000
        running: panels.visible && panels.view.ceilings.length > 0
        repeat: true
        triggeredOnStart: true
        onTriggered: panels.vm.refresh()
    }
    Panel {
        title: qsTr("Fleet ceiling")

        Paragraph {
            text: qsTr("An alarm sounds when all your agents together spend more of an asset than this. Real money and test networks are counted apart.")
            size: Theme.small
        }
        Entries {
            enabled: !panels.view.locked
            items: panels.view.ceilings
            onActed: (action, key) => panels.vm.actOnCeiling(action, key)
        }
        ActionButton {
            text: qsTr("Add a ceiling")
            symbol: "plus"
            enabled: !panels.view.locked
            onClicked: panels.vm.actOnCeiling("add", "")
        }
    }
    Panel {
        title: qsTr("Templates")

        Paragraph {
            text: qsTr("Named sets of limits and brakes. Apply one, or save your own, on an agent's Wallet tab.")
            size: Theme.small
        }
        Entries {
            enabled: !panels.view.locked
            items: panels.view.templates
            onActed: (_, key) => panels.vm.removeTemplate(key)
        }
    }
}
