import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

Sheet {
    id: dialog

    readonly property bool reviewing: view.summary !== ""

    title: view.title
    action: view.result || view.underway ? "" : reviewing ? `Withdraw ${view.summary}` : "Review"
    dismissal: view.result ? "Done" : view.underway ? "Close" : "Cancel"
    onOpened: amount.take()
    onReviewingChanged: reviewing ? takeButton() : amount.take()
    onSubmitted: reviewing ? vm.submit() : vm.review(amount.text, payee.text, tag.text)

    beside: ActionButton {
        visible: dialog.reviewing && !dialog.view.result && !dialog.view.underway
        enabled: !dialog.view.busy
        text: "Back"
        onClicked: dialog.vm.back()
    }

    ColumnLayout {
        visible: !dialog.reviewing
        spacing: Theme.l

        Paragraph {
            text: dialog.view.shielded ? "Its daemon makes this payment, even while frozen. Each proof may take 11 minutes." : "This goes straight to the network. It works while the agent is frozen or gone."
        }
        RowLayout {
            spacing: Theme.m

            Field {
                id: amount
                label: "Amount"
                hint: dialog.view.holds
                onSubmitted: dialog.submit()
            }
            Choice {
                Layout.fillWidth: false
                Layout.preferredWidth: 110
                Layout.alignment: Qt.AlignTop
                Layout.topMargin: amount.inputY
                label: "Asset"
                model: dialog.view.assets
                value: dialog.view.asset
                onChosen: value => dialog.vm.choose(value)
            }
            ActionButton {
                Layout.alignment: Qt.AlignTop
                Layout.topMargin: amount.inputY
                text: "All"
                onClicked: amount.text = "all"
            }
        }
        Field {
            id: payee
            label: "To"
            hint: dialog.view.shielded ? "Public/ and an account's id, or a shielded account's keys as lez:NPK:VPK." : "An address, or a payee's name. Leave it empty for your own address."
            placeholder: dialog.view.own
            mono: true
            onSubmitted: dialog.submit()
        }
        Field {
            id: tag
            visible: dialog.view.tagged
            label: "Destination tag"
            hint: "Only if the payee gave you one, as exchanges do. An X-address carries its own."
            onSubmitted: dialog.submit()
        }
        ActionButton {
            visible: dialog.view.shielded && !dialog.view.phrase
            text: "Daemon gone? Show the account's recovery phrase"
            flat: true
            tone: "accent"
            onClicked: dialog.vm.showPhrase()
        }
        Notice {
            text: dialog.view.phrase && `These words spend the whole account. ${dialog.view.phraseUse}`

            Output {
                text: dialog.view.phrase
            }
        }
    }
    ColumnLayout {
        visible: dialog.reviewing
        spacing: Theme.xs

        Paragraph {
            Layout.bottomMargin: Theme.s
            text: dialog.view.summary
            size: Theme.amount
            strong: true
            color: Theme.text
        }
        Caption {
            text: dialog.view.payee
        }
        Address {
            value: dialog.view.to
            what: "Payee's address"
        }
        Paragraph {
            text: dialog.view.tag
            color: Theme.text
        }
    }
}
