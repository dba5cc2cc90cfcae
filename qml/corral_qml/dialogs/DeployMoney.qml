pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

// A new agent's network, limits and funding, as typed.
ColumnLayout {
    id: money

    required property var vm
    readonly property var view: vm.view
    signal submitted

    component AssetFields: LimitFields {
        id: fields
        property alias funding: amount.text

        Field {
            id: amount
            label: qsTr("Fund with %1").arg(fields.symbol)
            placeholder: "0"
            onSubmitted: fields.submitted()
        }
    }

    function take(): void {
        network.take();
    }

    function typed(): var {
        return Array.from({ length: assets.count }, (_, index) => assets.itemAt(index) as AssetFields).map(row => [row.payment, row.total, row.period, row.funding]);
    }

    spacing: Theme.l

    Field {
        id: network
        label: qsTr("Network")
        options: money.view.networks
        text: money.view.network
        onTextChanged: money.vm.choose(text)
    }
    Notice {
        text: money.view.caution
    }
    Paragraph {
        text: qsTr("What it may spend without asking you; with no limit, it asks every time. Funding comes from your own address.")
    }
    Repeater {
        id: assets
        model: money.view.symbols

        AssetFields {
            required property string modelData
            symbol: modelData
            onSubmitted: money.submitted()
        }
    }
}
