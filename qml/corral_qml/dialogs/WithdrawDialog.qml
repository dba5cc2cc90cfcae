import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

Sheet {
    id: dialog

    readonly property bool reviewing: view.summary !== ""

    title: view.title
    action: view.result || view.underway ? "" : reviewing ? qsTr("Withdraw %1").arg(view.summary) : qsTr("Review")
    dismissal: view.result ? qsTr("Done") : view.underway ? qsTr("Close") : qsTr("Cancel")
    onOpened: amount.take()
    onReviewingChanged: reviewing ? takeButton() : amount.take()
    onSubmitted: reviewing ? vm.submit() : vm.review(amount.text, payee.text, tag.text)

    beside: ActionButton {
        visible: dialog.reviewing && !dialog.view.result && !dialog.view.underway
        enabled: !dialog.view.busy
        text: qsTr("Back")
        onClicked: dialog.vm.back()
    }

    ColumnLayout {
        visible: !dialog.reviewing
        spacing: Theme.l

        Paragraph {
            text: dialog.view.shielded ? qsTr("Its daemon makes this payment, even while frozen. Each proof may take 11 minutes.") : qsTr("This goes straight to the network. It works while the agent is frozen or gone.")
        }
        RowLayout {
            spacing: Theme.m

            Field {
                id: amount
                label: qsTr("Amount")
                hint: dialog.view.holds
                onSubmitted: dialog.submit()
            }
            Choice {
                Layout.fillWidth: false
                Layout.preferredWidth: 110
                Layout.alignment: Qt.AlignTop
                Layout.topMargin: amount.inputY
                label: qsTr("Asset")
                model: dialog.view.assets
                value: dialog.view.asset
                onChosen: value => dialog.vm.choose(value)
            }
            ActionButton {
                Layout.alignment: Qt.AlignTop
                Layout.topMargin: amount.inputY
                text: qsTr("All")
                onClicked: amount.text = "all"
            }
        }
        Field {
            id: payee
            label: qsTr("To")
            hint: dialog.view.shielded ? qsTr("Public/ and an account's id, or a shielded account's keys as lez:NPK:VPK.") : qsTr("An address, or a payee's name. Leave it empty for your own address.")
            placeholder: dialog.view.own
            mono: true
            onSubmitted: dialog.submit()
        }
        Field {
            id: tag
            visible: dialog.view.tagged
            label: qsTr("Destination tag")
            hint: qsTr("Only if the payee gave you one, as exchanges do. An X-address carries its own.")
            onSubmitted: dialog.submit()
        }
        ActionButton {
            visible: dialog.view.shielded && !dialog.view.phrase
            text: qsTr("Daemon gone? Show the account's recovery phrase")
            flat: true
            tone: "accent"
            onClicked: dialog.vm.showPhrase()
        }
        Notice {
            text: dialog.view.phrase && qsTr("These words spend the whole account. %1").arg(dialog.view.phraseUse)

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
            what: qsTr("Payee's address")
        }
        Paragraph {
            text: dialog.view.tag
            color: Theme.text
        }
    }
}
