import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

Sheet {
    id: dialog

    title: view.title
    action: qsTr("Set limits")
    ready: view.changed
    onOpened: fields.take()
    onSubmitted: vm.submit()
    beside: ActionButton {
        text: qsTr("Raise for a while")
        symbol: "timer"
        flat: true
        tone: "accent"
        enabled: !dialog.view.busy
        onClicked: dialog.vm.raiseForAWhile(fields.payment, fields.total)
    }

    Paragraph {
        text: qsTr("What it may spend without asking you. The period rolls, and what it has already spent still counts. Zero means that it always asks.")
    }
    LimitFields {
        id: fields
        symbol: dialog.view.symbol
        payment: dialog.view.payment
        total: dialog.view.total
        period: dialog.view.period
        onEdited: dialog.vm.edit(payment, total, period)
        onSubmitted: dialog.submit()
    }
    Panel {
        color: Theme.canvas

        RowLayout {
            spacing: Theme.l

            Fact {
                label: qsTr("Before")
                text: dialog.view.before
            }
            Icon {
                name: "arrow-right"
            }
            Fact {
                label: qsTr("After")
                text: dialog.view.after
            }
        }
        Divider {
            visible: dialog.view.replay !== ""
        }
        Paragraph {
            text: dialog.view.replay
            size: Theme.small
        }
    }
    Notice {
        text: dialog.view.problem || dialog.view.effect
        tone: dialog.view.problem ? "danger" : "caution"
    }
}
