pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

// The offers of the network that `vm.shop` was given, and the owner's terms.
ColumnLayout {
    id: choice

    required property var vm
    readonly property var view: vm.view
    readonly property string landlord: view.landlord
    property string agentName  // what was typed beside it, to come back to
    signal submitted

    function typed(): var {
        return { offer: offer.text, price: price.text, cap: cap.text, allowance: allowance.text };
    }

    visible: landlord !== ""
    spacing: Theme.m
    // Each network has its own asset, so no sum carries over.
    onLandlordChanged: [offer, price, cap, allowance].forEach(field => field.text = "")

    Notice {
        text: choice.view.leaseReady ? choice.view.offersTrouble : qsTr("%1 is not set up on this computer yet.").arg(choice.view.landlordLabel)
        tone: choice.view.leaseReady ? "caution" : "accent"

        RowLayout {
            spacing: Theme.s

            ActionButton {
                visible: choice.view.leaseReady
                text: qsTr("Ask again")
                onClicked: choice.vm.shop(choice.landlord)
            }
            ActionButton {
                text: qsTr("Set up %1").arg(choice.view.landlordLabel)
                onClicked: choice.vm.setUpLandlord(choice.agentName)
            }
        }
    }
    Field {
        id: offer
        visible: choice.view.leaseReady && choice.view.offersTrouble === ""
        label: qsTr("Offer")
        options: choice.view.offers
    }
    RowLayout {
        visible: offer.visible
        spacing: Theme.m

        Field {
            id: price
            label: qsTr("Most a day, %1").arg(choice.view.leaseAsset)
            placeholder: qsTr("1.5 times the offer")
            onSubmitted: choice.submitted()
        }
        Field {
            id: cap
            label: qsTr("Most to get a machine")
            placeholder: qsTr("Three tries")
            onSubmitted: choice.submitted()
        }
        Field {
            id: allowance
            label: qsTr("Renewals in 30 days")
            placeholder: qsTr("30 days of rent")
            onSubmitted: choice.submitted()
        }
    }
    Untried {
        text: choice.view.leaseNotices
    }
}
